# Tests of common/, engine/, postscripts/ and updatenode.
