"""PDF: a report for each pipe, and a one-page dig sheet for each radar alarm."""
