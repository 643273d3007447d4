"""Steps 5 to 7: from participants' sums to the group's amplitude, its interval and the free curve."""
