"""The stages that training makes: two small heads on the dictionary, for all labels at once."""
