"""Pictures of one example or one training run, and what every figure shares."""
