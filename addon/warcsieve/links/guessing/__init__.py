"""Works out the files that scripts and data name without linking to them."""
