"""`auricle app`: a library of recordings and an editor, in the browser."""
