"""A picture's marks, thinned and laid out once, then drawn by plotly or by matplotlib."""
