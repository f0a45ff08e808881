package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/godbus/dbus/v5"

	"acpbridge/adapter/internal/config"
)

// keyringPatience bounds a look-up, since a keyring that is not running can take long to say so.
const keyringPatience = 3 * time.Second

// sessionBus returns the address at which the desktop's keyring is reached, or nothing.
func sessionBus() string {
	if address := os.Getenv("DBUS_SESSION_BUS_ADDRESS"); address != "" {
		return address
	}
	socket := filepath.Join(os.Getenv("XDG_RUNTIME_DIR"), "bus")
	if _, err := os.Stat(socket); err != nil || !filepath.IsAbs(socket) {
		return ""
	}
	return "unix:path=" + dbus.EscapeBusAddressValue(socket)
}

// readKeyring returns the key in one entry of the desktop's keyring. It never asks to unlock it.
func readKeyring(ctx context.Context, entry config.KeyringEntry) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, keyringPatience)
	defer cancel()
	bus, err := dbus.Connect(sessionBus(), dbus.WithContext(ctx))
	if err != nil {
		return "", err
	}
	defer bus.Close()

	const name, api = "org.freedesktop.secrets", "org.freedesktop.Secret."
	service := bus.Object(name, "/org/freedesktop/secrets")
	var unlocked, locked []dbus.ObjectPath
	if err := service.CallWithContext(ctx, api+"Service.SearchItems", 0, entry.Attributes).Store(&unlocked, &locked); err != nil {
		return "", err
	}
	if len(unlocked) == 0 {
		return "", errors.New("the entry is missing or locked")
	}
	var session dbus.ObjectPath
	if err := service.CallWithContext(ctx, api+"Service.OpenSession", 0, "plain", dbus.MakeVariant("")).Store(new(dbus.Variant), &session); err != nil {
		return "", err
	}
	var secret struct {
		Session           dbus.ObjectPath
		Parameters, Value []byte
		ContentType       string
	}
	if err := bus.Object(name, unlocked[0]).CallWithContext(ctx, api+"Item.GetSecret", 0, session).Store(&secret); err != nil {
		return "", err
	}

	var value any
	_ = json.Unmarshal(secret.Value, &value) // Its error would quote the secret; the check below fails instead.
	for _, member := range entry.Path {
		object, _ := value.(map[string]any)
		value = object[member]
	}
	if key, _ := value.(string); key != "" {
		return key, nil
	}
	return "", fmt.Errorf("the entry has no text at %v", entry.Path)
}
