"""A model's error under attack: points that fool it, and proofs that none does."""
