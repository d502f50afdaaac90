package node

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"gorm.io/gorm"
)

const (
	// probeTimeout is how long a store has to answer before it counts as down.
	probeTimeout = 2 * time.Second
	// probeGap is how long a probe's answer is reused, so that scrapes cannot load the stores.
	probeGap = time.Second
)

var (
	storeUp     = prometheus.NewDesc("muster_store_up", "1 if the store answered within 2 s; for ZooKeeper, if the node holds its lease.", []string{"store", "shard"}, nil)
	storePing   = prometheus.NewDesc("muster_store_ping_seconds", "How long that answer took, with any wait for a connection.", []string{"store", "shard"}, nil)
	shardBusy   = prometheus.NewDesc("muster_mysql_busy_connections", "This process's connections to a shard that are in use.", []string{"shard"}, nil)
	shardWaited = prometheus.NewDesc("muster_mysql_wait_seconds_total", "Time that this process's calls waited for a connection to a shard.", []string{"shard"}, nil)
)

// storeProbe asks the stores whether they are there, when it is scraped. An idle node
// thus shows an outage too, and one that nobody scrapes sends nothing.
type storeProbe struct {
	node *Node

	mu   sync.Mutex // guards the rest, and is held during a probe
	at   time.Time
	last []prometheus.Metric
}

// Describe implements prometheus.Collector.
func (*storeProbe) Describe(out chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{storeUp, storePing, shardBusy, shardWaited} {
		out <- d
	}
}

// Collect implements prometheus.Collector.
func (p *storeProbe) Collect(out chan<- prometheus.Metric) {
	_, held := p.node.Member.Lease()
	out <- prometheus.MustNewConstMetric(storeUp, prometheus.GaugeValue, oneIf(held), "zookeeper", "")
	for i, db := range p.shards() {
		if pool, err := db.DB(); err == nil {
			stats := pool.Stats()
			out <- prometheus.MustNewConstMetric(shardBusy, prometheus.GaugeValue, float64(stats.InUse), strconv.Itoa(i))
			out <- prometheus.MustNewConstMetric(shardWaited, prometheus.CounterValue, stats.WaitDuration.Seconds(), strconv.Itoa(i))
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.at) >= probeGap {
		p.last = p.probe()
		p.at = time.Now()
	}
	for _, m := range p.last {
		out <- m
	}
}

func (p *storeProbe) shards() []*gorm.DB {
	if p.node.Shards == nil {
		return nil
	}
	return p.node.Shards.All()
}

// probe asks all at once, so that a silent store does not use up another's time.
func (p *storeProbe) probe() (found []prometheus.Metric) {
	ctx, cancel := context.WithTimeout(p.node.ctx, probeTimeout)
	defer cancel()
	var (
		asking sync.WaitGroup
		mu     sync.Mutex // guards found
	)
	ask := func(store, shard string, ping func(context.Context) error) {
		asking.Go(func() {
			began := time.Now()
			err := ping(ctx)
			took := time.Since(began)
			mu.Lock()
			defer mu.Unlock()
			found = append(found, prometheus.MustNewConstMetric(storeUp, prometheus.GaugeValue, oneIf(err == nil), store, shard))
			if err == nil {
				found = append(found, prometheus.MustNewConstMetric(storePing, prometheus.GaugeValue, took.Seconds(), store, shard))
			}
		})
	}
	ask("redis", "", p.node.Directory.Ping)
	for i := range p.shards() {
		ask("mysql", strconv.Itoa(i), func(ctx context.Context) error {
			return p.node.Shards.DoOn(ctx, i, func(db *gorm.DB) error { return db.Exec("SELECT 1").Error })
		})
	}
	asking.Wait()
	return found
}
