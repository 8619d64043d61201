"""Plots of the numbers in a job's output."""
