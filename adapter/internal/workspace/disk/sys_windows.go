package disk

import "os"

// NonBlock is zero, since a directory here holds no pipes.
const NonBlock = 0

// CopyOwner does nothing: a new file inherits its access from its directory.
func CopyOwner(*os.Root, string, string) {}
