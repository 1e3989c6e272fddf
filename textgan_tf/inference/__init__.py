"""A trained model as people use it: loading it, text in, text out."""
