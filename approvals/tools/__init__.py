"""What a tool is. Built-in tools and users' own are instances of one definition."""
