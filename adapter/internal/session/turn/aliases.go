package turn

// Changed is replaced by Follow.
func (t *Turn) Changed() <-chan struct{} { return t.next(&t.changed) }

// Asked is replaced by Await and Question.While.
func (t *Turn) Asked() <-chan struct{} { return t.next(&t.changed) }
