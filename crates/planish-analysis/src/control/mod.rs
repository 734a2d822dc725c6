//! How control flows: loops, their evolution and block frequencies.
