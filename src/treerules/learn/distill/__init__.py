"""A small tree that imitates a larger model, learned from many rows that this teacher has answered."""
