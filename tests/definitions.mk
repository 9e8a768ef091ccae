# Tests of db/ and of the verbs that read and write definitions.
