"""The baselines, served by the same web server and worker as the product."""
