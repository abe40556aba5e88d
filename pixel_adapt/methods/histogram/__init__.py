"""The `histogram` method: plain histogram matching, as a control."""
