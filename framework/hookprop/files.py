"""`hookprop.files`: writing into folders safely, and telling whether stored work is current."""
