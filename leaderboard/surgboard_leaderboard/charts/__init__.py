"""What each chart shows, worked out once for the site and for the figures of a paper."""
