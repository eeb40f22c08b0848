"""Arrow's layouts: columns to and from ndarrays."""
