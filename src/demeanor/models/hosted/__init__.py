"""Models behind an API: one small endpoint for each SDK, behind an adapter that owns n, retries, rates and money."""
