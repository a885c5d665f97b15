"""What each command does. A job's ``run`` returns whether its answer is certified."""
