"""What can be done to an object, and the steps that all actions share."""
