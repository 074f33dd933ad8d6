"""The loops of the lookahead and optimal searches. A greedy fit never imports them."""
