//! Real old releases of Salt, more real tools, and hosts that lack what a cloud image has.
