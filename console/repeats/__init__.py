"""Makes every form safe to send twice: the second request gets the first one's reply."""
