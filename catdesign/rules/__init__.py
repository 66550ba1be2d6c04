"""From a request to a checked design: recipe tables, hazards, search and branches."""
