"""How each kind of data, adversary and statement is stored, and comes back."""
