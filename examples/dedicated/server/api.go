package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
)

type battle struct {
	Version  int      `json:"version"`
	BattleID string   `json:"battleId"`
	Players  []player `json:"players"`
}

type player struct {
	PlayerID string `json:"playerId"`
	Name     string `json:"name"`
	State    string `json:"state"`
}

type result struct {
	Scores []score `json:"scores"`
}

type score struct {
	PlayerID string `json:"playerId"`
	Score    int    `json:"score"`
}

// call asks the worker that started this process. request and answer may be nil.
func call(method, path string, request, answer any) error {
	var body bytes.Buffer
	if request != nil {
		if err := json.NewEncoder(&body).Encode(request); err != nil {
			return err
		}
	}
	r, err := http.NewRequest(method, os.Getenv("BATTLE_API_URL")+path, &body)
	if err != nil {
		return err
	}
	r.Header.Set("Authorization", "Bearer "+os.Getenv("BATTLE_API_TOKEN"))
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return fmt.Errorf("%w; did a Muster worker start this server?", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		var failure struct{ Code, Message string }
		_ = json.NewDecoder(response.Body).Decode(&failure)
		return fmt.Errorf("%s: %s", failure.Code, failure.Message)
	}
	if answer == nil {
		return nil
	}
	return json.NewDecoder(response.Body).Decode(answer)
}
