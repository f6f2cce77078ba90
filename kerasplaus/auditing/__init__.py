"""What does a model lean on, and does its map show it? Each finding is proved by planting a phrase in other texts."""
