"""`report.html`, with its template, style and script."""
