"""The hub's server: the routes for devices, and the pages for owners."""
