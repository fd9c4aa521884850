"""A package for each model that can be trained, beside the parts that several of them share."""
