"""A trained model: its scaling, its files and its predictions."""
