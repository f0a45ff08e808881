//go:build e2e

package acp_test

import (
	"cmp"
	"os"
	"path/filepath"
)

func init() {
	cache, _ := os.UserCacheDir() // Without one, the tests fail to find the schema.
	peers := cmp.Or(os.Getenv("ACP_BRIDGE_PEERS"), filepath.Join(cache, "acp-bridge-peers"))
	schemaV2 = filepath.Join(peers, "npm/node_modules/@agentclientprotocol/sdk/schema/v2/schema.json")
}
