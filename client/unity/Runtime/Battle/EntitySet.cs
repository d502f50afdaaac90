using System;
using System.Collections;
using System.Collections.Generic;
using Muster.Protobuf;

namespace Muster
{
    /// <summary>An EntitySet of any class.</summary>
    interface IEntitySet
    {
        /// <summary>Brings the set up to an entity's change, and runs no callback.</summary>
        void Apply(Leg leg, Held entity, Change change);

        void Tell(Held entity, Change change);

        /// <summary>Adds those that it shows.</summary>
        void List(List<Held> to);
    }

    /// <summary>
    /// The entities of one class that are in view, by id. It changes only in Poll, and stays through travel and restores.
    /// Its events come once the whole delta is applied: HandedOver, then Spawned, Changed and Removed.
    /// </summary>
    public sealed class EntitySet<T> : IReadOnlyList<Entity<T>>, IEntitySet where T : class, IMessage, new()
    {
        readonly List<Entity<T>> entities = new List<Entity<T>>();
        readonly Stack<Entity<T>> spare = new Stack<Entity<T>>();

        internal EntitySet() { }

        /// <summary>It has a new owner, and may have a new state too, for which Changed is not raised.</summary>
        public event Action<Entity<T>> HandedOver;

        /// <summary>It was made, or has come into view.</summary>
        public event Action<Entity<T>> Spawned;

        public event Action<Entity<T>> Changed;

        /// <summary>It is gone or out of view, and shows its last state.</summary>
        public event Action<Entity<T>> Removed;

        public int Count => entities.Count;

        /// <summary>The first that this player owns, or null.</summary>
        public Entity<T> Mine
        {
            get
            {
                foreach (Entity<T> entity in entities)
                {
                    if (entity.IsMine) return entity;
                }
                return null;
            }
        }

        /// <summary>By position. Find takes an id.</summary>
        public Entity<T> this[int index] => entities[index];

        /// <summary>Returns null if no entity of this class in view has the id.</summary>
        public Entity<T> Find(uint id)
        {
            int at = Place(id);
            return at < Count && entities[at].Id == id ? entities[at] : null;
        }

        public List<Entity<T>>.Enumerator GetEnumerator() => entities.GetEnumerator();

        IEnumerator<Entity<T>> IEnumerable<Entity<T>>.GetEnumerator() => GetEnumerator();

        IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

        void IEntitySet.Apply(Leg leg, Held held, Change change)
        {
            var entity = (Entity<T>)held.Shown;
            if (change == Change.Spawned)
            {
                entity = spare.Count > 0 ? spare.Pop() : new Entity<T>();
                entity.Begin(leg, held);
                entities.Insert(Place(held.Id), entity);
                held.Shown = entity;
            }
            else if (change == Change.Removed)
            {
                entities.RemoveAt(Place(held.Id));
                entity.End();
            }
            else
            {
                entity.Update();
            }
        }

        void IEntitySet.Tell(Held held, Change change)
        {
            var entity = (Entity<T>)held.Shown;
            Loop.Call(change == Change.Changed ? Changed : change == Change.Spawned ? Spawned : change == Change.Removed ? Removed : HandedOver, entity);
            if (change != Change.Removed) return;
            entity.UserData = null;
            spare.Push(entity);
        }

        void IEntitySet.List(List<Held> to) => to.AddRange(entities.ConvertAll(entity => entity.Held));

        // The index of the first entity whose id is not below this one.
        int Place(uint id)
        {
            int low = 0;
            for (int high = Count; low < high;)
            {
                int middle = (low + high) / 2;
                if (entities[middle].Id < id) low = middle + 1;
                else high = middle;
            }
            return low;
        }
    }
}
