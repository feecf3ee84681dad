"""`hmax label`: a page to draw boxes on, and a model that learns from them meanwhile."""
