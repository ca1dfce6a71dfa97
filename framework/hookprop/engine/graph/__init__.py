"""The operations of a graph, their gradients, and the loops that compute them."""
