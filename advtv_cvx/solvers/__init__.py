"""Statement in, unchecked candidates out."""
