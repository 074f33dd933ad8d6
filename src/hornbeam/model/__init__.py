"""A schema with its tree: predicting, explaining, evaluating and the model file."""
