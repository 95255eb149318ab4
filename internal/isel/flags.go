package isel

func (t *Table) addFlagPatterns(integers *family) {}
