"""Turns the submit form into a job: the choices on offer, the form's values, and the script."""
