"""Reads hardware and fabrics into a site."""
