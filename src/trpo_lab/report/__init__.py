"""Tables, figures and the files of a report."""
