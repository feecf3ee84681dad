"""A reader for each format. It takes a `Source`, and gives no splits if that is another format."""
