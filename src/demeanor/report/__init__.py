"""What users see of a run: tables, figures, the page and the terminal."""
