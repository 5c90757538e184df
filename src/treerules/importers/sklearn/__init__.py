"""scikit-learn's models, with the steps before them."""
