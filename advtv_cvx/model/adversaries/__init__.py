"""What the attacker may do, with one file for each kind."""
