"""From what a user wrote after --data or --corpus to labelled rows."""
