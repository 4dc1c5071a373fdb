"""How strange a row is: features without units, and the fitted network that weighs them."""
