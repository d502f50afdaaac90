using System.Collections.Generic;
using Muster.Protobuf;

namespace Muster
{
    /// <summary>Shows the game a leg's mirror, as an EntitySet for each class that it has asked for.</summary>
    sealed class Picture
    {
        readonly Dictionary<string, IEntitySet> sets = new Dictionary<string, IEntitySet>();
        // The one that is shown, or null.
        Leg leg;

        public EntitySet<T> Of<T>() where T : class, IMessage, new()
        {
            if (sets.TryGetValue(Named<T>.Name, out IEntitySet known)) return (EntitySet<T>)known;
            var made = new EntitySet<T>();
            IEntitySet set = sets[Named<T>.Name] = made;
            if (leg == null) return made;
            try
            {
                foreach (Held entity in All())
                {
                    if (SetOf(entity) == set) Apply(set, entity, Change.Spawned);
                }
            }
            catch (MusterException e)
            {
                leg.Link.Close(e);
            }
            return made;
        }

        /// <summary>Spawns all that a leg has.</summary>
        public void Show(Leg next)
        {
            leg = next;
            List<Held> all = All();
            foreach (Held entity in all) entity.Change = Change.Spawned;
            Follow(all);
        }

        /// <summary>Removes all that is shown.</summary>
        public void Clear()
        {
            var shown = new List<Held>();
            foreach (IEntitySet set in sets.Values) set.List(shown);
            shown.Sort(ById);
            List<IEntitySet> homes = shown.ConvertAll(SetOf);
            leg = null;
            for (int i = 0; i < shown.Count; i++) homes[i].Apply(null, shown[i], Change.Removed);
            for (int i = 0; i < shown.Count; i++) homes[i].Tell(shown[i], Change.Removed);
        }

        /// <summary>Applies all of the changes, and then tells of them.</summary>
        public void Follow(List<Held> changes)
        {
            foreach (Held entity in changes)
            {
                IEntitySet set = SetOf(entity);
                if (set != null) Apply(set, entity, entity.Change);
            }
            for (Change change = Change.HandedOver; change <= Change.Removed; change++)
            {
                foreach (Held entity in changes)
                {
                    if (entity.Change == change && entity.Shown != null && leg.Live) SetOf(entity).Tell(entity, change);
                }
            }
        }

        void Apply(IEntitySet set, Held entity, Change change)
        {
            try
            {
                set.Apply(leg, entity, change);
            }
            catch (MalformedException e)
            {
                throw MusterException.BadFrame($"entity {entity.Id} is not a {leg.Joined.Classes[entity.Class]}: {e.Message}");
            }
        }

        IEntitySet SetOf(Held entity) => sets.TryGetValue(leg.Joined.Classes[entity.Class], out IEntitySet set) ? set : null;

        List<Held> All()
        {
            var all = new List<Held>(leg.Mirror.Entities.Values);
            all.Sort(ById);
            return all;
        }

        static int ById(Held a, Held b) => a.Id.CompareTo(b.Id);

        static class Named<T> where T : class, IMessage, new()
        {
            public static readonly string Name = new T().TypeName;
        }
    }
}
